from skillman._cli.main import main

main()
