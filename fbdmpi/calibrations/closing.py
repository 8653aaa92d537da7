"""The part on calibrations in the closing summary of a run."""

from rich.console import Console

from fbdmpi.calibrations.calibration import calibrations_of
from fbdmpi.calibrations.effective import has_likelihood
from fbdmpi.calibrations.review import review
from fbdmpi.calibrations.samples import Stopped
from fbdmpi.calibrations.tables import print_review
from fbdmpi.console import say
from fbdmpi.stop import Stop
from fbdmpi.store.reader import Store


def report_calibrations(store: Store, console: Console, stop: Stop) -> None:
    if has_likelihood(store) and calibrations_of(store.header.analysis):
        say(console, "Checking the calibrations. The run is saved, and Ctrl-C skips this.")
    try:
        found = review(store, stop=stop)
    except Stopped:
        say(console, f"No time was left to check the calibrations: `fbdmpi calibrations {store.folder}` does it.")
        return
    except Exception as error:  # the samples are sound, and a job must not seem to have failed
        say(
            console,
            f"The run is finished and saved, but the check of its calibrations failed ({type(error).__name__}: "
            f"{error}). `fbdmpi calibrations {store.folder}` tries it again.",
        )
        return
    if found:
        console.print()
        print_review(found, console)
