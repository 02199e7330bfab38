<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="hopcheck" tests="2" skipped="0" failures="0" errors="0">
    <testsuite name="kubelet-restarts-containers" tests="2" skipped="0" errors="0" failures="0">
        <testcase name="kubelet-restarts-containers/hop=1.30.3_1.31.4" classname="kubelet-restarts-containers" time="70.756">
            <system-out>warning: nodes change their minor version undrained, which upstream does not support
reproduced
4. undisturbed: expect pods failed:
  it held for only 3s of 10s
  expected pods: {selector: &apos;app=web&apos;, state: ready, unchanged: [uid, restarts], since: before}
      seen default/web-6766d86755-8pkn8: restarts was 0, and is 1
cause: The new kubelet hashes containers differently, and so restarts them.
     Pod default/web-6766d86755-8pkn8: container web ended with code 137 (Error)
  -&gt; Event: Killing: Container web definition changed, will be restarted
fix:   Drain the node before the hop, or accept one restart.</system-out>
        </testcase>
        <testcase name="kubelet-restarts-containers/hop=1.29.4_1.30.3" classname="kubelet-restarts-containers" time="82.400">
            <system-out>warning: nodes change their minor version undrained, which upstream does not support</system-out>
        </testcase>
    </testsuite>
</testsuites>
