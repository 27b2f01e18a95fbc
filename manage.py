#!/usr/bin/env python
from crowdcut.cli import main

if __name__ == "__main__":
    main()
