import json
import os
import signal
import subprocess

import inquire

from .support import TestCase

SAVED = """*mangle
[9:540] -A POSTROUTING ! -d 10.0.0.0/24 -o eth0 -j DROP
*filter
:INPUT ACCEPT [0:0]
[4:240] -A INPUT -p udp -m udp --dport 8472 -j DROP
[0:0] -A INPUT -p udp -m udp --dport 53 -j DROP
[7:420] -A INPUT -p tcp -j ACCEPT
[2:120] -A KUBE-SERVICES -d 10.43.0.10/32 -j REJECT --reject-with icmp-port-unreachable
"""


class Inquire(TestCase):
    def test_only_a_foreign_rule_that_has_dropped_a_packet_is_told(self):
        self.assertEqual(inquire.dropping(SAVED), ["-t filter -A INPUT -p udp -m udp --dport 8472 -j DROP"])

    def test_a_program_is_frozen_only_while_a_signal_has_stopped_it(self):
        with subprocess.Popen(["/opt/napper server", "60"], executable="sleep") as napper:
            try:
                self.assertNotIn("napper", inquire.frozen())
                napper.send_signal(signal.SIGSTOP)
                os.waitpid(napper.pid, os.WUNTRACED)
                self.assertIn("napper", json.load(self.start("inquire.py").stdout)["frozen"])
            finally:
                napper.kill()
