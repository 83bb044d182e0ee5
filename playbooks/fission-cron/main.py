from datetime import UTC, datetime


def main() -> str:
    return f"alive at {datetime.now(UTC):%F %T}\n"
