from mdem_ref.cli import main

if __name__ == "__main__":
    main()
