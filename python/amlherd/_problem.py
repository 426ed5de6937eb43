from __future__ import annotations


class Problem(Exception):
    """Bad input, or a service that is out of reach. A batch that fails is no error: see `Result.state`."""

    def __init__(self, code: str, message: str, remedy: str, place: str | None = None) -> None:
        super().__init__(code, message, remedy, place)
        self.code = code
        """The problem's name, such as `unknown_key`. It never changes."""
        self.message = message
        self.remedy = remedy
        self.place = place

    def __str__(self) -> str:
        where = f"{self.place}: " if self.place else ""
        return f"{where}{self.message}\n{self.remedy}"


class BatchWarning(UserWarning):
    """Something in a batch that is valid, and may be a slip."""
