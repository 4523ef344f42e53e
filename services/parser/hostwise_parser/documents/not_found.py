"""Recognises a "not found" page that was sent with the status 200: it says so, and says little else."""

import re

from selectolax.lexbor import LexborNode

from hostwise_parser.documents.main_content.blocks import HEADINGS, Block, lay_out
from hostwise_parser.documents.main_content.markup import Frame, choose_by_markup

_THING = r"(?:web ?)?(?:page|file|document|article|post|product|item|content|resource|url|story|listing|topic|object)"
_WANTED = r"(?: (?:that )?you(?:'re|'ve| are| were| have)? (?:looking for|requested|asked for|trying to \w+))?"
_PHRASES = (
    r"(?:http )?(?:error|status|fehler|erreur|errore|erro|ошибка)? ?(?:code )?404(?: error)?",
    rf"(?:(?:the|this|that) )?(?:requested )?(?:{_THING}{_WANTED} )?(?:was |is )?not found(?: on this server)?",
    rf"(?:(?:the|this|that) )?(?:requested )?{_THING}{_WANTED} (?:(?:can ?not|can't|could not|couldn't) be found"
    r"|(?:does not|doesn't|no longer) (?:seem to )?exists?|(?:is no longer|is not|isn't) (?:available|here)|is missing"
    r"|wasn't found)(?: any ?more)?(?: or has (?:been )?\w+)?",
    rf"we (?:can ?not|can't|could not|couldn't|were unable to) (?:seem to )?find "
    rf"(?:(?:the|this|that) {_THING}|what){_WANTED}",
    rf"nothing (?:was )?found(?: at this location)?|no such {_THING}",
    r"(?:(?:die|diese) )?(?:(?:angeforderte |gesuchte )?seite )?(?:wurde |konnte )?(?:leider )?"
    r"nicht gefunden(?: werden)?",
    r"(?:(?:la|cette) )?page (?:demandée )?(?:est )?(?:introuvable|non trouvée|n'existe (?:pas|plus))",
    r"(?:(?:la|esta|a) )?p[aá]gina (?:no encontrada|não encontrada|non trovata|niet gevonden|no existe|não existe)",
    r"no se (?:ha encontrado|encontró|encuentra) la página",
    r"nie znaleziono strony|strona nie (?:istnieje|została znaleziona)",
    r"sidan (?:hittades inte|kunde inte hittas)|siden (?:blev ikke fundet|ble ikke funnet)|sivua ei löy(?:dy|tynyt)",
    r"stránka nenalezena|sayfa bulunamadı|halaman tidak ditemukan|страница не найдена|сторінку не знайдено",
    r"(?:お探しの)?ページ[がは]見つかりません(?:でした)?|页面(?:不存在|未找到)|找不到(?:页面|网页|頁面|網頁)|頁面不存在",
    r"페이지를 찾을 수 없습니다|الصفحة غير موجودة",
)
_APOLOGY = (
    r"(?:(?:o+ps|who+ps|uh oh|oh no|(?:we're |we are )?sorry(?: but)?|error|it (?:looks like|seems)|looks like) )*"
)
_NOT_FOUND_PHRASE = rf"{_APOLOGY}(?:(?:{'|'.join(_PHRASES)})(?: |$)){{1,3}}(?:error)?"
_PARTS = re.compile(r"\s[-–—·•»/]\s|[|.!]|::")
_PUNCTUATION = re.compile(r"[^\w']+")
_HINT = re.compile(
    r"404|fou?nd|find|exist|availab|missing|here|such|trouv|trova|ncontr|ncuentra|vonden|fun[dn]e|znalez|istnieje|hitta"
    r"|löy|nalez|bulun|ditemu|айден|見つ|找|不存在|찾을|موجود",
).search
_EXPLANATION = re.compile(r"sorry|oops|lost|wrong|\bfind\b|found|exist|missing|moved|looking for|home ?page").search
_LONGEST_PHRASE = 150
_MOST_TEXT = 500  # characters outside links, menus and footers. A page about the error has more


def is_not_found(root: LexborNode, title: str, openings: list[LexborNode]) -> bool:
    """`openings` are the first headings, which are looked at before the whole page is."""
    in_title = _says_not_found(title)
    if not in_title and not any(_says_not_found(node.text(separator=" ").strip()) for node in openings):
        return False
    layout = lay_out(root)
    content = [block for block, keep in zip(layout.texts, choose_by_markup(layout, Frame(layout)), strict=True) if keep]
    if sum(len(block.text) - block.link_length for block in content) > _MOST_TEXT:
        return False
    if any(block.structure and block.structure.tag == "pre" for block in content):
        return False
    if not any(_says_not_found(text, number_suffices=False) for text in [title, *(block.text for block in content)]):
        return any(map(_is_explained, content))
    # "Nothing found" can also head an empty part of a real page, so it has to come first, or after the site's name.
    first = [block.text for block in content if layout.tags[block.box] in HEADINGS][:1]
    return in_title or any(map(_says_not_found, first + [block.text for block in content[:2]]))


def _is_explained(block: Block) -> bool:
    """A bare 404 may be the number of an issue or a room, so it needs words such as "sorry" or "find" as well."""
    return _EXPLANATION(block.text.lower()) is not None


def _says_not_found(text: str, *, number_suffices: bool = True) -> bool:
    if len(text) > _LONGEST_PHRASE or not _HINT(text.lower()):
        return False
    parts = _PARTS.split(text.lower().replace("’", "'"))
    phrases = (_PUNCTUATION.sub(" ", part).strip() for part in parts)
    return any(re.fullmatch(_NOT_FOUND_PHRASE, phrase) and (number_suffices or phrase != "404") for phrase in phrases)
