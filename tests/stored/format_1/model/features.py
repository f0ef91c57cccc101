# From 03_feature_engineering
from cmi_utils.competition.cleaning import clean
from cmi_utils.competition.features import add_derived
table = clean(table)
table = add_derived(table, parameters.features)
table['sleep_by_age'] = table['SDS-SDS_Total_Raw'] * table['Basic_Demos-Age']
