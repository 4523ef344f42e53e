// Colly, writing documents.jsonl. Usage: peer SEEDS_FILE
package main

import (
	"bufio"
	"encoding/json"
	"log"
	"os"
	"strings"
	"sync"

	"github.com/gocolly/colly/v2"
)

type document struct {
	URL   string `json:"url"`
	Title string `json:"title"`
	Text  string `json:"text"`
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	seeds := strings.Fields(string(must(os.ReadFile(os.Args[1]))))
	out := bufio.NewWriter(must(os.Create("documents.jsonl")))
	defer out.Flush()
	lines, lock := json.NewEncoder(out), sync.Mutex{}

	var collectors []*colly.Collector
	for _, seed := range seeds { // one for each host, since a limit covers a whole collector
		folder := seed[:strings.LastIndex(seed, "/")+1]
		c := colly.NewCollector(colly.Async())
		c.IgnoreRobotsTxt = false
		if err := c.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: 8}); err != nil {
			log.Fatal(err)
		}
		c.OnHTML("html", func(page *colly.HTMLElement) {
			text := strings.Join(strings.Fields(page.DOM.Find("body").Text()), " ")
			found := document{page.Request.URL.String(), page.DOM.Find("title").First().Text(), text}
			lock.Lock()
			defer lock.Unlock()
			if err := lines.Encode(found); err != nil {
				log.Fatal(err)
			}
		})
		c.OnHTML("a[href]", func(anchor *colly.HTMLElement) {
			link, _, _ := strings.Cut(anchor.Request.AbsoluteURL(anchor.Attr("href")), "#")
			if strings.HasPrefix(link, folder) {
				_ = c.Visit(link) // the error is for a link that was seen before, or is disallowed
			}
		})
		if err := c.Visit(seed); err != nil {
			log.Fatal(err)
		}
		collectors = append(collectors, c)
	}
	for _, c := range collectors {
		c.Wait()
	}
}
