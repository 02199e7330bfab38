mirrors:
  '*':
  images.example.test:
    endpoint: ['https://cache.example.test']
    rewrite: {'^team/(.*)': 'cached/team/$1'}
configs:
  cache.example.test:
    auth: {identity_token: not-a-real-token}
    tls: {insecure_skip_verify: true}
