int stand_in_for_foxi;
