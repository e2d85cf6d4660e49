"""Whether adjudicators can be shown a draft that was not kept."""

from draftproof.reviews.content import NoCms
from draftproof.services import Call


def has_cms(call: Call) -> bool:
    """By the exact type, since a CMS's reader extends NoCms."""
    return type(call.services.content) is not NoCms
