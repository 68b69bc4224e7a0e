"""What every design is."""

from collections.abc import Mapping
from typing import ClassVar

from sampkit.core.settings import Settings
from sampkit.designs.roles import Roles


class Design(Settings):
    """One way of choosing rows. It has a field for each keyword that it honours, and so can ignore none."""

    uses: ClassVar[tuple[str, ...]] = ()  # The design honours these fields of `Roles`.
    why_not: ClassVar[Mapping[str, str]] = {}  # Some keywords that it lacks have a better remedy to name.

    @classmethod
    def accepts(cls, keyword: str) -> bool:
        return keyword in cls.uses or keyword in cls.keywords()

    def is_out_of_core(self, roles: Roles) -> bool:
        """Whether it holds nothing for each row, and so takes any number of them."""
        return False

    def check_roles(self, roles: Roles) -> None:
        """Refuse fields that need a column which was not named."""
