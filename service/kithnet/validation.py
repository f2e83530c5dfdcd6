"""Checking data from outside against a model, with errors that name the cause."""

import re
from typing import TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError

from kithnet.errors import Invalid
from kithnet.text import one_line

M = TypeVar("M", bound=BaseModel)
MAX_PROBLEMS = 4


def matching(pattern: str, complaint: str = "is not a valid name") -> AfterValidator:
    """In place of a field's `pattern`, whose error quotes the regex, and which takes megabytes for `\\w{0,63}`."""
    matches = re.compile(pattern).fullmatch

    def check(text: str) -> str:
        if not matches(text):
            raise ValueError(complaint)
        return text

    return AfterValidator(check)


def validated(model: type[M], data: object, what: str, advice: str = "") -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = []
        for problem in error.errors(include_url=False, include_input=False)[:MAX_PROBLEMS]:
            where = ".".join(map(str, problem["loc"]))
            reason = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                reason = f"unknown (expected {', '.join(model.model_fields) or 'nothing'})"
            problems.append(one_line(f"{where}: {reason}" if where else reason))
        raise Invalid(f"{what}: {'; '.join(problems)}", advice) from None
