"""The process of the `allsharp` command."""


def run() -> None:
    try:
        from allsharp.cli import main

        main.run()
    except KeyboardInterrupt:  # before the command is there to say so
        raise SystemExit(130) from None


if __name__ == "__main__":
    run()
