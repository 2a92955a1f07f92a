"""Retries for transient faults of a server. Nothing else is ever retried here."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    stop_after_delay,
    wait_random_exponential,
)

from services.errors import UnreachableError
from services.logging import log

T = TypeVar("T")

FIRST_CONTACT_SECONDS = 2.0


class Patience:
    """Rides out the outage of a server that has answered before, but reports a wrong address quickly."""

    def __init__(self, seconds: float, is_transient: Callable[[BaseException], bool], advice: str) -> None:
        self._seconds = seconds
        self._is_transient = is_transient
        self._advice = advice
        self._has_answered = False

    def expect_delay(self) -> None:
        """Be patient from the first request."""
        self._has_answered = True

    def _warn(self, state: RetryCallState) -> None:
        if self._has_answered and state.attempt_number == 3:  # a hiccup is not worth a line
            log.warning("server_away", retrying_for_seconds=self._seconds, advice=self._advice)

    def call(self, request: Callable[[], T]) -> T:
        seconds = self._seconds if self._has_answered else FIRST_CONTACT_SECONDS
        retrying = Retrying(
            retry=retry_if_exception(self._is_transient),
            # One silent connection can use up all the time, and says nothing of a new one.
            stop=stop_after_delay(seconds) & stop_after_attempt(2),
            wait=wait_random_exponential(multiplier=0.1, max=2),
            before_sleep=self._warn,
            reraise=True,
        )
        try:
            answer = retrying(request)
        except Exception as error:
            if self._is_transient(error):
                raise UnreachableError(f"{self._advice} ({error})") from error
            raise
        self._has_answered = True
        return answer
