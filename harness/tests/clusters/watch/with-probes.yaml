throughout:
  - service: {name: web, max-outage: 5s}
  - writes
