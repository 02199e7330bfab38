hopcheck: 1
name: ssh-gap
about: What could not be seen while the connection was lost does not pass.

cluster: {provider: ssh, version: 1.33.4}

steps:
  - exec: >-
      systemd-run --unit=drop --description=test
      sh -c 'sleep 4; iptables -w -I INPUT -p tcp --dport 22 -j REJECT --reject-with tcp-reset;
      sleep 4; iptables -w -D INPUT 1; echo over'
  - expect:
      - logs: {unit: drop, message: over}
    throughout:
      - api: {max-outage: 1s}
