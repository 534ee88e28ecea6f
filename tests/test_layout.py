import subprocess
import sys


def test_the_http_process_never_loads_torch():
    program = "import sys, service.cli, service.api.app, service.backends.run; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
