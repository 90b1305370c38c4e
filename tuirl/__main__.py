from tuirl.cli.main import main

main()
