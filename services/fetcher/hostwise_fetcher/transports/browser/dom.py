"""Reads a rendered page as one HTML text."""

from __future__ import annotations

import asyncio
from html import escape

from hostwise_core.urls import normalize
from hostwise_fetcher.transports.browser import playwright
from hostwise_fetcher.transports.browser.relay import Relay

_MAX_FRAMES = 100
_FRAME_TIMEOUT = 3

_ROOTS = """
  const roots = [document];
  for (const root of roots)
    for (const element of root.querySelectorAll('*')) if (element.shadowRoot) roots.push(element.shadowRoot);
"""

# The browser holds a `noscript` as unparsed text, and does not show it. Only its tags are kept, for their links.
_MUTE_NOSCRIPT = r"""
  for (const element of document.querySelectorAll('noscript:not(:has(*))'))
    element.textContent = element.textContent.match(/<\/?[a-z](?:"[^"]*"|'[^']*'|[^'"<>])*>/gi)?.join('') ?? '';
"""

_PAGE = f"""limit => {{ {_ROOTS} {_MUTE_NOSCRIPT}
  let html = document.compatMode === 'CSS1Compat' ? '<!DOCTYPE html>' : '';
  html += document.documentElement?.outerHTML ?? '';
  // A parser ignores whatever follows a frameset.
  if (document.body?.localName === 'frameset')
    html = html.replace(/<(\\/?)frameset\\b/g, '<$1div').replace(/<frame\\b([^>]*)>/g, '<iframe$1></iframe>');
  html += roots.slice(1).map(root => `<div>${{root.innerHTML}}</div>`).join('');
  return html.slice(0, limit).toWellFormed();
}}"""

# Without their text: what a frame says, often an advertisement, is not what the page says.
_FRAME_LINKS = f"""limit => {{ {_ROOTS}
  const escape = text => text.replaceAll('&', '&amp;').replaceAll('"', '&quot;');
  const nofollow = document.querySelector('meta[name=robots i]:is([content*=nofollow i], [content=none i])');
  const all = selector => roots.flatMap(root => [...root.querySelectorAll(selector)]);
  const links = all('a[href], area[href]').filter(link => typeof link.href === 'string')
    .map(link => `<a href="${{escape(link.href)}}" rel="${{nofollow ? 'nofollow' : escape(link.rel)}}"></a>`);
  const media = all('video[src], audio[src], :is(video, audio) > source[src]')
    .map(element => `<video src="${{escape(element.src)}}"></video>`);
  const pictures = all('img, source')
    .flatMap(image => [image.getAttribute('src'), ...image.srcset.split(/,\\s+|(?<=\\d[wx]),/)])
    .map(candidate => candidate?.trim() && URL.parse(candidate.trim().split(/\\s/)[0], document.baseURI))
    .filter(url => url?.protocol?.startsWith('http')).map(url => `<link rel=preload href="${{escape(url.href)}}">`);
  return [...links, ...media, ...pictures].join('').slice(0, limit).toWellFormed();
}}"""


async def read_dom(page: playwright.Page, relay: Relay, kept: str, limit: int) -> tuple[str, bool]:
    """The DOM, its open shadow trees, the HTML `kept`, and further links, up to `limit` characters.

    Those are its frames' links, and the URLs that the relay left to the crawl. A redirect that was not followed is
    written as a refresh, which the parser treats as one. The flag is false if a frame did not answer.
    """
    shown, redirect = {normalize(frame.url) for frame in page.frames}, relay.redirect
    other_links = [url for url in relay.destinations if url not in shown]
    embeds = [url for url in relay.embeds if url not in relay.loaded]
    html: str = await page.evaluate(_PAGE, limit)
    # A frame that never loaded has no address, and no context to run a script in.
    frames = [frame for frame in page.frames if frame.parent_frame and frame.url][:_MAX_FRAMES]
    answers = await asyncio.gather(*(_frame_links(frame, limit // len(frames)) for frame in frames))
    links = [answer for answer in answers if answer]
    if redirect:
        html += f'<meta http-equiv="refresh" content="0; url={escape(redirect)}">'
    links += (f'<a href="{escape(url)}"></a>' for url in other_links)
    links += (f'<link rel=preload href="{escape(url)}">' for url in embeds)
    return "".join([html, kept, *links])[:limit], None not in answers


async def _frame_links(frame: playwright.Frame, limit: int) -> str | None:
    """None if it hangs. Neither that nor a frame that has gone fails its page."""
    try:
        return str(await asyncio.wait_for(frame.evaluate(_FRAME_LINKS, limit), _FRAME_TIMEOUT))
    except playwright.Error:
        return ""
    except TimeoutError:
        return None
