import com.digitalpebble.stormcrawler.Constants;
import com.digitalpebble.stormcrawler.Metadata;
import com.digitalpebble.stormcrawler.bolt.FetcherBolt;
import com.digitalpebble.stormcrawler.bolt.JSoupParserBolt;
import com.digitalpebble.stormcrawler.persistence.Status;
import com.digitalpebble.stormcrawler.util.ConfUtils;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/**
 * StormCrawler's fetcher and parser in Storm's local mode, writing documents.jsonl. Usage: Peer SEEDS_FILE
 *
 * <p>A set in memory stands in for the status index, so this does less work than a deployment would.
 */
public class Peer {
    static final Set<String> seen = ConcurrentHashMap.newKeySet();
    static final Queue<String> waiting = new ConcurrentLinkedQueue<>();
    static final AtomicInteger unfinished = new AtomicInteger();
    static final CountDownLatch finished = new CountDownLatch(1);
    static final ObjectMapper json = new ObjectMapper();
    static Writer documents;

    static void discover(String url) {
        if (seen.add(url)) {
            unfinished.incrementAndGet();
            waiting.add(url);
        }
    }

    public static class Urls extends BaseRichSpout {
        SpoutOutputCollector out;

        public void open(Map<String, Object> config, TopologyContext context, SpoutOutputCollector collector) {
            out = collector;
        }

        public void nextTuple() {
            String url = waiting.poll();
            if (url != null) out.emit(new Values(url, new Metadata()), url);
        }

        // Storm calls this only after the page's links have passed through Discoveries.
        public void ack(Object url) {
            if (unfinished.decrementAndGet() == 0) finished.countDown();
        }

        public void fail(Object url) {
            ack(url);
        }

        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("url", "metadata"));
        }
    }

    public abstract static class Sink extends BaseBasicBolt {
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }

    public static class Discoveries extends Sink {
        public void execute(Tuple tuple, BasicOutputCollector collector) {
            if (tuple.getValueByField("status") == Status.DISCOVERED) discover(tuple.getStringByField("url"));
        }
    }

    public static class Documents extends Sink {
        public void execute(Tuple tuple, BasicOutputCollector collector) {
            var row = json.createObjectNode()
                    .put("url", tuple.getStringByField("url"))
                    .put("title", ((Metadata) tuple.getValueByField("metadata")).getFirstValue("title"))
                    .put("text", tuple.getStringByField("text"));
            try {
                documents.write(json.writeValueAsString(row) + "\n");
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }
    }

    @SuppressWarnings("unchecked")
    static Config settings() {
        var config = new Config();
        config.putAll(ConfUtils.extractConfigElement(Utils.findAndReadConfigFile("crawler-default.yaml")));
        config.putAll(Map.of(
                "http.agent.name", "peer",
                // The default client would refuse the test authority. This one trusts any certificate.
                "https.protocol.implementation", "com.digitalpebble.stormcrawler.protocol.okhttp.HttpProtocol",
                "fetcher.server.delay", 0,
                "fetcher.threads.per.queue", 8,
                "fetcher.threads.number", 100,
                "metadata.track.path", false,
                "detect.mimetype", false,
                "urlfilters.config.file", "url-filters.json",
                "jsoup.filters.config.file", "jsoup-filters.json"));
        config.setMaxSpoutPending(250);
        config.setMessageTimeoutSecs(300);
        return config;
    }

    public static void main(String[] arguments) throws Exception {
        Files.readAllLines(Path.of(arguments[0])).forEach(Peer::discover);
        documents = Files.newBufferedWriter(Path.of("documents.jsonl"));
        var topology = new TopologyBuilder();
        topology.setSpout("urls", new Urls());
        topology.setBolt("fetch", new FetcherBolt()).localOrShuffleGrouping("urls");
        topology.setBolt("parse", new JSoupParserBolt()).localOrShuffleGrouping("fetch");
        topology.setBolt("documents", new Documents()).localOrShuffleGrouping("parse");
        topology.setBolt("discoveries", new Discoveries())
                .localOrShuffleGrouping("fetch", Constants.StatusStreamName)
                .localOrShuffleGrouping("parse", Constants.StatusStreamName);
        new LocalCluster().submitTopology("peer", settings(), topology.createTopology());
        finished.await();
        documents.close();
        Runtime.getRuntime().halt(0); // a local cluster takes many seconds to stop, which is no part of the crawl
    }
}
