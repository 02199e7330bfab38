throughout:
  - api: {max-outage: 2m}
expect:
  - healthy
  - nodes: {count: 2, version: 1.33.4}
  - logs: {selector: app=web, absent: 'panic:'}
