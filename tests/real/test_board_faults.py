"""A build on the stand-in board loses its client, its connection and its power, and ends in a wheel that computes."""

from tests.board_builds import BUILD, FOLDER, aim, assert_right_wheel, await_line
from tests.project import wait_for
from tests.standins.board.proxy import Proxy


def test_a_killed_client_a_cut_connection_and_a_power_cut(project, board):
    work = f"/home/nvidia/my ssd/{FOLDER}"
    with Proxy(board.port) as proxy:
        board.know(proxy.port)
        aim(project, board, port=proxy.port, work_dir="~/my ssd")
        client = project.start(*BUILD, "--yes")
        await_line(board, client, f"{work}/state/events", "start")
        client.kill()

        client = project.start(*BUILD, "--yes")
        await_line(board, client, f"{work}/compiled", "module.o")
        connections = proxy.connections
        proxy.cut()
        wait_for(lambda: proxy.connections > connections, "the client to come back")
        assert board.root("cat /var/lib/nvpmodel/status") == "pmode:0008"

        # What had not reached the disk comes back empty.
        board.root(f": >'{work}/src/build/part1.o'")
        board.cut_power()
        board.switch_on()
        left = f"cat /var/lib/nvpmodel/status; ls /var/lib/jetwright '{work}/../../swap' 2>/dev/null; true"
        assert board.root(left) == "pmode:0005"
        said = project.finish(client, status=3).stderr
        assert "attaching" in said
        assert "machine restarted" in said

        board.root(f"echo >'{work}/go'")  # not empty, or it would be dropped as cut short
        said = project.run(*BUILD, "--yes").stderr
    assert "configure: up to date" in said
    assert_right_wheel(project)
    wait_for(lambda: board.root(left) == "pmode:0005", "the board to be put back", 120)
