# hostwise crawl folder://local/ --config protocol.yaml
plugins:
  protocols:
    - use: protocol:Folder
      schemes: [folder]
      params: {root: ., private: [/crawls/, /__pycache__/]}
politeness:
  overrides:
    local: {delay: 0}
