from docalc.cli import main

raise SystemExit(main())
