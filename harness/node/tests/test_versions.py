import versions

from .support import TestCase


class Versions(TestCase):
    def component(self, *words):
        (self.folder / "cmdline").write_bytes("\0".join(words).encode())
        return versions.component(str(self.folder), ["k3s"])

    def test_a_component_is_known_by_its_program(self):
        self.assertEqual(self.component("/usr/local/bin/kubelet", "--v=2"), "kubelet")
        self.assertIsNone(self.component("tail", "kubelet"))
        self.assertIsNone(self.component())

    def test_a_distro_is_known_under_each_name_that_it_takes(self):
        for words in (["/usr/local/bin/k3s", "server"], ["k3s-agent"], ["k3s server"]):
            self.assertEqual(self.component(*words), "k3s")
        self.assertIsNone(self.component("k3s", "kubectl"))
