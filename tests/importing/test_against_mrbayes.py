import shutil

import pytest
from importing.samples import DATING, MATRIX, SIX_PARTS

from benchmarks.imported_likelihood import agree, compare


@pytest.mark.skipif(not shutil.which("mb"), reason="needs MrBayes")
@pytest.mark.parametrize(
    "commands",
    [
        "",
        "lset rates=gamma; lset applyto=(3) rates=invgamma nst=2; lset applyto=(4) nst=6; prset ratepr=variable;",
        "lset nst=6 rates=propinv; unlink revmat=(all); prset aamodelpr=fixed(wag); ctype ordered: 4 5;",
        "prset statefreqpr=fixed(empirical); delete Ff; exclude 7;",
        "lset rates=lnorm ngammacat=6; prset aamodelpr=fixed(jones); prset applyto=(1,3,4) ratepr=variable;",
        "lset coding=informative; prset aamodelpr=fixed(lg);",
        "prset aamodelpr=fixed(equalin);",
        f"{DATING} prset clockvarpr=igr; calibrate Ee=uniform(2,12) Ff=fixed(3);",
    ],
)
def test_the_likelihood_of_a_state_that_mrbayes_sampled(commands):
    theirs, ours = compare(f"{MATRIX} begin mrbayes; {SIX_PARTS} {commands} end;", 300)
    assert theirs < -50 and agree(theirs, ours), (theirs, ours)
