"""Tiled's XML files, .tmx and .tsx, put into the shape of its JSON ones."""

from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from solvers.errors import Error

_NUMBERS = ("width", "height", "x", "y", "firstgid", "id")


def parse_xml(text: str) -> dict[str, Any]:
    """A map or a tileset. No entity is expanded, and no DTD is fetched."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        raise Error(f"it is damaged, and not valid XML: {error}") from None
    root = builder.close()
    if root.tag == "tileset":
        return {**_tileset(root), "type": "tileset"}
    if root.tag != "map":
        raise Error(f"it is XML, but holds a <{root.tag}> and not the <map> of a Tiled file")
    tilesets = [_tileset(tileset) for tileset in root.findall("tileset")]
    return {**_fields(root), "type": "map", "tilesets": tilesets, "layers": _layers(root)}


def _refuse_entity(name: str, *_: object) -> NoReturn:
    raise Error(f"it uses the XML entity {name!r}: entities are not read, and Tiled writes none")


def _fields(element: Element) -> dict[str, Any]:
    fields: dict[str, Any] = dict(element.attrib)
    for key in fields.keys() & _NUMBERS:
        fields[key] = _number(element, key)
    fields["properties"] = [
        {"value": x.text, **x.attrib} for x in element.findall("properties/property")
    ]
    return fields


def _number(element: Element, key: str) -> int:
    try:
        return int(element.get(key, 0))
    except ValueError:
        shown = f'<{element.tag} {key}="{element.attrib[key][:20]}">'
        raise Error(f"it is damaged: {shown} is not a whole number") from None


def _tileset(element: Element) -> dict[str, Any]:
    return {**_fields(element), "tiles": [_fields(tile) for tile in element.findall("tile")]}


def _layers(parent: Element) -> list[dict[str, Any]]:
    layers = []
    for element in parent:
        if element.tag == "group":
            layers.append({**_fields(element), "type": "group", "layers": _layers(element)})
        elif element.tag == "layer":
            layer = {**_fields(element), "type": "tilelayer"}
            if (data := element.find("data")) is not None:
                encoding = data.get("encoding")
                layer |= {"encoding": encoding, "compression": data.get("compression")}
                chunks = [{**_fields(x), "data": _data(x, encoding)} for x in data.findall("chunk")]
                layer |= {"chunks": chunks} if chunks else {"data": _data(data, encoding)}
            layers.append(layer)
        elif element.tag in ("objectgroup", "imagelayer"):
            layers.append({"name": element.get("name"), "type": element.tag})
    return layers


def _data(element: Element, encoding: str | None) -> str | list[int]:
    if encoding:
        return "".join(element.itertext()).strip()
    return [_number(tile, "gid") for tile in element.findall("tile")]
