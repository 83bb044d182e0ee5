class FilterModule:
    def filters(self):
        return {
            "twice": lambda value, glue="": f"{value}{glue}{value}",
            "same": lambda value: value,
            "backwards": lambda text: text[::-1],
            "basename": lambda path: "overridden",
        }
