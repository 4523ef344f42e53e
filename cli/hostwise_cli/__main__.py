from hostwise_cli.main import main

main()
