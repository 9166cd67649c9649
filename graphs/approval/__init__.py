"""Asking a person before a call runs, and running it at most once."""

from toolrail.graphs.approval.call import (
    awith_approval as awith_approval,
    call_key as call_key,
    with_approval as with_approval,
)
from toolrail.graphs.approval.closing import close_waiting as close_waiting
from toolrail.graphs.approval.interrupt import pauses as pauses
from toolrail.graphs.approval.once import NotPending as NotPending
from toolrail.graphs.approval.paused import PausedCall as PausedCall, paused_calls as paused_calls
from toolrail.graphs.approval.resume import Resume as Resume, is_answer as is_answer
