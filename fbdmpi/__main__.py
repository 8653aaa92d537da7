from fbdmpi.cli import main

main()
