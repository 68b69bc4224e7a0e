from sampkit.cli.main import main

main()
