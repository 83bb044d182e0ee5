from datetime import datetime, timezone


def main():
    return f"alive at {datetime.now(timezone.utc):%F %T}\n"
