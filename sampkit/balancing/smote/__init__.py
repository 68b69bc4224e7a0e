"""SMOTE: new rows between a row and one of its nearest neighbours."""
