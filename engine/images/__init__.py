"""Container images: the catalog that every host reads, and each host's unpacked layers.

An image is hostile data. Nothing here runs a file of one, or follows one of its links.
"""

from nsjudge.images.image import Image
from nsjudge.images.images import Images
from nsjudge.images.unpacking import unpack_layer

__all__ = ["Image", "Images", "unpack_layer"]
