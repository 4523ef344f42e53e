<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the OpenSearch distribution that devtools/opensearch.py runs. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hostwise</groupId>
  <artifactId>test-opensearch</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.opensearch.distribution.integ-test-zip</groupId>
      <artifactId>opensearch</artifactId>
      <version>2.19.6</version>
      <type>zip</type>
    </dependency>
  </dependencies>
</project>
