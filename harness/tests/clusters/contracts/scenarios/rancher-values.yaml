# The chart's own periods would add up to minutes of waiting.
startupProbe: {periodSeconds: 1, failureThreshold: 60}
readinessProbe: {periodSeconds: 1, initialDelaySeconds: 1}
preUpgrade: {image: {tag: stand-in}}
