class TestModule:
    def tests(self):
        return {"short": lambda text: len(text) < 3}
