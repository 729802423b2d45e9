package topology

import "testing"

func TestAVersionThatIsNewerThanAnyTestedHasEveryHazard(t *testing.T) {
	for _, version := range []string{"4.5.0", "5.0.1", "2.4.1", ""} {
		for hazard := range firstVersionWith {
			if !MayHave(version, hazard) {
				t.Errorf("%q is taken to lack hazard %d", version, hazard)
			}
		}
		if IsTested(version) || NackKeepsOrder(version) {
			t.Errorf("%q is trusted", version)
		}
	}
	if !IsTested("3.13.7") || !IsTested("4.3.5") || IsTested("4.4.0") || IsTested("3.12.14") {
		t.Error("the tested versions are not 3.13 to 4.3")
	}
}
