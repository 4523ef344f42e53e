"""A template's content is not part of its page, unless it is a declarative shadow root."""

from collections import defaultdict

from turbohtml import Element, Namespace, Node, Text

_MAX_NESTED_SHADOW_ROOTS = 8


def take_templates(root: Node) -> list[Node]:
    """Shows what shadow roots hold, and takes the other templates out of the tree. Returns their contents."""
    contents = []
    for depth in range(_MAX_NESTED_SHADOW_ROOTS + 1):
        hosts = set()  # each can have only one
        for template in _outermost(root):
            mode = (template.attr("shadowrootmode") or template.attr("shadowroot") or "").lower()
            if mode in ("open", "closed") and depth < _MAX_NESTED_SHADOW_ROOTS and template.parent not in hosts:
                hosts.add(template.parent)
                _attach_shadow_root(template)
            else:
                contents.append(template.extract()[0])
        if root.select_one("template") is None:
            break
    return contents


def _outermost(root: Node) -> list[Element]:
    """In SVG, an element of that name is no template."""
    outermost: list[Element] = []
    inner: set[Element] = set()
    for template in root.select("template"):
        if template not in inner and template.namespace is Namespace.HTML:
            outermost.append(template)
            inner.update(template.select("template"))
    return outermost


def _attach_shadow_root(template: Element) -> None:
    """Puts the content in its host, and the host's own children in their slots."""
    content = template[0]
    inner = {slot for nested in _outermost(content) for slot in nested.select("slot")}
    slots = [slot for slot in content.select("slot") if slot not in inner]
    assigned = defaultdict[str, list[Node]](list)
    for child in (template.parent or ()) if slots else ():
        if not isinstance(child, Element):
            assigned[""].append(child)
        elif child.tag != "template":
            assigned[child.attr("slot") or ""].append(child)
    for slot in slots:
        children = assigned.pop(slot.attr("name") or "", [])
        if not all(isinstance(child, Text) and child.data.isspace() for child in children):
            slot.replace_with(*children)
    template.replace_with(*content)
