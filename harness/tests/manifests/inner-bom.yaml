apiVersion: v1
kind: ConfigMap
metadata: {name: a}
﻿x: a
