from crowdcut.cli import main

main()
