"""An exception for each of rondo.h's errors."""


class Error(RuntimeError):
    """The base of Rondo's errors. ids are the members that it is about, if any in particular."""

    ids: tuple[int, ...] = ()


class InvalidError(Error, ValueError):
    """An argument or a setting was bad, here or on another member. The group still works."""


class MismatchError(Error):
    """The members made different calls. The group still works."""


class RootLostError(Error):
    """The root of the call died or left. The group still works."""


class ResizedError(Error):
    """The call cannot be made with the members that remain. The group still works."""


class DeadlineError(Error):
    """Some member's timeout passed. The group still works."""


class CanceledError(Error):
    """Some member cancelled the call. The group still works."""


class EvictedError(Error):
    """The job went on without this process."""


class NoQuorumError(Error):
    """This process lost touch with too many others to go on."""


class ClosedError(Error):
    """This process has left the group, or the job ended before admitting it."""


class ForkedError(Error):
    """This process was forked from one that had joined a job."""


BY_STATUS: dict[int, type[Error]] = {
    -1: InvalidError,
    -2: MismatchError,
    -3: RootLostError,
    -4: ResizedError,
    -5: DeadlineError,
    -6: CanceledError,
    -7: EvictedError,
    -8: NoQuorumError,
    -9: ClosedError,
    -10: ForkedError,
}
