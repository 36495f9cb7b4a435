"""`knowledge` and `policy`."""

from argparse import Namespace

from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.store import copies
from robot_qa.store.folder import publish_files
from robot_qa.store.versions import KnowledgeStore


def knowledge(config: Config, options: Namespace) -> None:
    if not config.knowledge:
        raise RobotQAError("No knowledge is configured. Set `knowledge`, or give --knowledge.")
    store = KnowledgeStore(config)
    match options.action:
        case "history":
            for each in store.history():
                fields = each.number, each.saved, f"{each.entries} entries", each.author, each.note
                print(*fields, sep="\t")
        case "publish":
            print(f"Version {publish_files(config, options.force)} is served.")
        case "undo":
            print(f"Version {store.undo()} is served, until the files are next edited.")
        case "restore":
            print(f"Version {copies.restore(config, options.path)} is served.")
        case "backup":
            copies.back_up(config, options.path)
        case "export":
            copies.export(config, options.path)


def policy(config: Config, options: Namespace) -> None:
    from robot_qa.policy.learning import PolicyStore

    store = PolicyStore(config.state)
    if options.action == "reset":
        store.reset()
    in_use = "learnt here" if config.dialog.learn and store.learnt.exists() else "as shipped"
    print(f"The policy is {in_use}. Learning is {'on' if config.dialog.learn else 'off'}.")
    print(f"{len(store.steps())} decisions are kept for the next lesson.")
