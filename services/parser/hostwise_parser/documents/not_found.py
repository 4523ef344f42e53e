"""Recognises a "not found" page that was sent with the status 200: it says so, and says little else."""

import re
from itertools import compress, islice

from turbohtml import Element, Node

from hostwise_parser.documents.main_content.blocks import HEADINGS, Block, Layout, lay_out
from hostwise_parser.documents.main_content.markup import Frame, choose_by_markup

_THING = r"(?:web ?)?(?:page|file|document|article|post|product|item|content|resource|url|story|listing|topic|object)"
_WANTED = r"(?: (?:that )?you(?:'re|'ve| are| were| have)? (?:looking for|requested|asked for|trying to \w+))?"
_PHRASES = (
    r"(?:http )?(?:error|status|fehler|erreur|errore|erro|ошибка)? ?(?:code )?404(?: error)?",
    rf"(?:(?:the|this|that) )?(?:requested )?(?:{_THING}{_WANTED} )?(?:was |is )?not found(?: on this server)?",
    rf"(?:(?:the|this|that) )?(?:requested )?{_THING}{_WANTED} (?:(?:can ?not|can't|could not|couldn't) be found"
    r"|(?:does not|doesn't|no longer) (?:seem to )?exists?|(?:is no longer|is not|isn't) (?:available|here)|is missing"
    r"|wasn't found|has been (?:removed|deleted))(?: any ?more)?(?: or has (?:been )?\w+)?",
    rf"we (?:can ?not|can't|could not|couldn't|were unable to) (?:seem to )?find "
    rf"(?:(?:the|this|that) {_THING}|what){_WANTED}",
    rf"nothing (?:was )?found(?: at this location)?|no such {_THING}",
    r"(?:(?:die|diese) )?(?:(?:angeforderte |gesuchte )?seite )?(?:wurde |konnte )?(?:leider )?"
    r"nicht gefunden(?: werden)?",
    r"diese? (?:angeforderte |gesuchte )?seite (?:existiert|gibt es) (?:leider )?nicht(?: mehr)?",
    r"(?:(?:la|cette) )?page (?:demandée |que vous \w+ )?(?:est )?(?:introuvable|non trouvée|n'existe (?:pas|plus))",
    r"(?:(?:la|esta|a|questa|de|deze) )?p[aá]gina (?:solicitada |richiesta |que (?:\w+ ){1,2})?"
    r"(?:(?:no|não) (?:foi )?(?:encontrada|existe)|non (?:trovata|esiste)|niet gevonden|bestaat niet|nu a fost găsită)",
    r"no se (?:ha encontrado|ha podido encontrar|encontró|encuentra) (?:la|est?a) página",
    r"nie znaleziono strony|strona nie (?:istnieje|(?:została )?znaleziona)",
    r"sidan (?:hittades inte|kunde inte hittas|finns inte)|sivua ei löy(?:dy|tynyt)",
    r"siden (?:blev ikke fundet|ble ikke funnet|fin[nd]es ikke)|fant ikke siden|(?:az )?oldal nem található",
    r"stránka (?:nenalezena|nebyla nalezena)|sayfa bulunamadı|halaman tidak ditemukan|không tìm thấy trang",
    r"страница не (?:найдена|существует)|сторінк[уа] не знайден[оа]|η σελίδα δεν βρέθηκε",
    r"(?:お探しの)?ページ[がは]見つかりません(?:でした)?|找不到(?:页面|网页|頁面|網頁)",
    r"(?:[您你]\w{2,4}的)?(?:页面|頁面)(?:不存在|未找到)",
    r"페이지를 찾을 수 없습니다|الصفحة غير موجودة|صفحه (?:پیدا|یافت) نشد|ה(?:דף|עמוד) לא נמצא",
)
_APOLOGY = (
    r"(?:(?:o+ps|who+ps|uh oh|oh no|(?:we're |we are )?sorry(?: but)?|error|it (?:looks like|seems)|looks like) )*"
)
_NOT_FOUND_PHRASE = rf"{_APOLOGY}(?:(?:{'|'.join(_PHRASES)})(?: |$)){{1,3}}(?:error)?"
_PARTS = re.compile(r"\s[-–—·•«»>/]\s|[|｜.!！。]|::")
# An apology in any language, or the site's name. "ImportError: file not found" is no such thing, so a page must follow.
_LEAD_IN = re.compile(r"[^,:，：]{1,40}[,:，：](?=.*(?:page|p[aá]gina|seite|sid[ae]n|stron|страниц|[页頁]面))").match
_PUNCTUATION = re.compile(r"[^\w']+")
_HINT = re.compile(
    r"404|fou?nd|find|exist|availab|missing|here|such|trouv|trova|ncontr|ncuentra|vonden|fun[dn]e|znalez|istnieje|hitta"
    r"|löy|nalez|bulun|ditemu|айден|見つ|找|不存在|찾을|موجود"
    r"|removed|deleted|gibt es|esiste|bestaat|găsită|finn|fant|található|tìm|существует|βρέθηκε|نشد|נמצא",
).search
_EXPLANATION = re.compile(
    r"sorry|oops|lost|wrong|(?:n['’]t|not|unable)(?: \w+){0,2} find|found|exist|missing|moved|looking for|home ?page"
).search
# A glossary or a manual says what the error is in general. An error page speaks to its visitor, about this request.
_DEFINES = re.compile(
    r"\b(?:indicates|signals|denotes|means|refers to|is (?:an?|the) (?:\w+ ){0,3}(?:status|response))\b"
    r"|\b(?:returned|returns|sent|sends|raised|raises|thrown|throws|occurs|used)\b.{0,40}\b(?:when|if)\b"
    r"|(?:status|response)[ -]?code(?!\W*404\W*(?:not found\W*)?$)|code d'état|código de (?:estado|status)"
    r"|codice di stato|код состояния|ステータスコード|状态码"
).search
_ADDRESSES_VISITOR = re.compile(
    r"\b(?:sorry|o+ps|who+ps|please|we|our|home ?page|go back|try|usually means|probably|may have|might have|perhaps"
    r"|(?:this|that|the requested) (?:page|url|address|link)|the (?:page|url|address|link) (?:that )?you"
    r"|th(?:is|at) means|you (?:typed|entered|used|followed|clicked)|looking for"
    r"|leider|bitte|wir|startseite|désolés?|veuillez|accueil|sentimos|desculpe|spiacenti|извините|сожалению)\b"
    r"|申し訳|お探し|抱歉|您"
).search
_WIDE = re.compile("[\u3040-\u9fff\uac00-\ud7af]")
_LONGEST_PHRASE = 150
_SHORTEST_SENTENCE = 30
_MOST_TEXT = 500  # characters outside links, menus and footers. A page about the error has more


def is_not_found(root: Node, title: str, openings: list[Element]) -> bool:
    """`openings` are the first headings, which are looked at before the whole page is."""
    in_title = _says_not_found(title)
    if not in_title and not any(_says_not_found(" ".join(node.strings).strip()) for node in openings):
        return False
    layout = lay_out(root)
    headings = (block for block in layout.texts if layout.tags[block.box] in HEADINGS)
    heart = next((block for block in islice(headings, 10) if _says_not_found(block.text)), None)
    # On so short a page, a cookie notice or a footer can be nearly all of the text.
    content = list(compress(layout.texts, choose_by_markup(layout, Frame(layout, heart))))
    teasers = {at + 1 for at, block in enumerate(content) if _is_linked_heading(block, layout)}
    if sum(_length(block) for at, block in enumerate(content) if at not in teasers) > _MOST_TEXT:
        return False
    if any(block.structure and block.structure.tag == "pre" for block in content):
        return False
    if _describes_the_error([block for at, block in enumerate(content) if at not in teasers]):
        return False
    if not any(_says_not_found(text, number_suffices=False) for text in [title, *(block.text for block in content)]):
        return any(map(_is_explained, content))
    # "Nothing found" can also head an empty part of a real page, so it has to come first, or after the site's name.
    first = [block.text for block in content if layout.tags[block.box] in HEADINGS][:1]
    # What is "no longer available" under a heading is the thing that the heading names, and its page is still there.
    second = [block.text for block in content[1:2] if "available" not in block.text.lower()]
    return in_title or any(map(_says_not_found, first + [block.text for block in content[:1]] + second))


def _is_linked_heading(block: Block, layout: Layout) -> bool:
    """Whether it is a heading that links to another page, like those that a "not found" page suggests."""
    link = block.styles[0][1]
    is_linked = layout.tags[block.box] in HEADINGS and link is not None and "#" not in (link.attr("href") or "#")
    return is_linked and not _says_not_found(block.text)


def _length(block: Block) -> int:
    """The length of the text outside links. A Chinese, Japanese or Korean character counts as three letters."""
    wide = len(_WIDE.findall(block.text))
    return (len(block.text) - block.link_length) * (len(block.text) + 2 * wide) // len(block.text)


def _describes_the_error(content: list[Block]) -> bool:
    prose = [block.text.lower().replace("’", "'") for block in content if _length(block) > _SHORTEST_SENTENCE]
    return any(map(_DEFINES, prose)) and not any(_ADDRESSES_VISITOR(block.text.lower()) for block in content)


def _is_explained(block: Block) -> bool:
    """A bare 404 may be the number of an issue or a room, so it needs words such as "sorry" or "missing" as well."""
    return _EXPLANATION(block.text.lower()) is not None


def _says_not_found(text: str, *, number_suffices: bool = True) -> bool:
    if len(text) > _LONGEST_PHRASE or not _HINT(text.lower()):
        return False
    parts = _PARTS.split(text.lower().replace("’", "'"))
    parts += [part[found.end() :] for part in parts if (found := _LEAD_IN(part))]
    phrases = (_PUNCTUATION.sub(" ", part).strip() for part in parts)
    return any(re.fullmatch(_NOT_FOUND_PHRASE, phrase) and (number_suffices or phrase != "404") for phrase in phrases)
