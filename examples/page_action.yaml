# hostwise crawl URL --config page_action.yaml
defaults: {render: always}
plugins:
  page_actions:
    - use: page_action:LoadMore
      params: {button: button.more}
