from swap_ensemble.cli.app import main

if __name__ == "__main__":
    main()
