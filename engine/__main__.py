from nsjudge.cli import main

main()
