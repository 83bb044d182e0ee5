class FilterModule:
    def filters(self):
        return {"halved": lambda number: number / 2}
