"""OME-TIFFs that are spread over several files, each of which describes them all."""

from pathlib import Path
from xml.etree import ElementTree

import tifffile

_LINKS = "{*}Pixels/{*}TiffData/{*}UUID[@FileName]"


def own_part(xml: str, path: Path | None) -> tuple[ElementTree.Element, tuple[Path, ...]]:
    """The description of just the images that have planes in this file, and all their files.

    No files are given for one that is not part of a set.
    """
    ome = own = ElementTree.fromstring(xml)
    if path is None:
        return ome, ()
    for link in own.iterfind("{*}BinaryOnly"):  # the description is in another file
        if (other := path.parent / link.get("MetadataFile", "")).is_file():
            is_xml = other.suffix.lower() in (".ome", ".xml")
            text = other.read_bytes() if is_xml else tifffile.tiffcomment(other)
            ome = ElementTree.fromstring(text or xml)
            ome.set("UUID", own.get("UUID", ""))
    links = {image: image.findall(_LINKS) for image in ome.findall("{*}Image")}
    names = {link.text: link.attrib["FileName"] for each in links.values() for link in each}
    if len(set(names.values())) < 2 and ome is own:
        return ome, ()
    held = {image: {link.attrib["FileName"] for link in each} for image, each in links.items()}
    name = names.get(ome.get("UUID"), path.name)  # the file may have been renamed
    together = {name}
    while more := set().union(*(each for each in held.values() if each & together)) - together:
        together |= more
    for image in [image for image in held if not held[image] & together]:
        ome.remove(image)
    in_order = (each for each in dict.fromkeys([*names.values(), name]) if each in together)
    return ome, tuple(path if each == name else path.parent / each for each in in_order)
