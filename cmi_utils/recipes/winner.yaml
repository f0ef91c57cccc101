# The competition's winning method. docs/winner.md lists where it departs from the notebook.
seed: 9365
series_features: winner
features: winner
folds: 10
tune_metric: kappa

preparation:
  imputer: lasso
  max_missing: 0.4
  components: 15
  bins: 10
  binned:
    - PAQ_A-PAQ_A_Total
    - Physical-HeartRate
    - Fitness_Endurance-Time_Sec
    - FGC-grip_min_norm
    - FGC-grip_max_norm
    - BIA-BMR_norm
    - BIA-DEE_norm
    - BIA-DEE_minus_BMR
    - BIA-ECW_per_ICW
    - BIA-BIA_FFMI
    - BIA-BIA_BMC
    - BIA-BIA_ICW
    - BIA-BIA_LDM
    - BIA-BIA_SMM
    - BIA-BIA_TBW

models:
  lightgbm:
    <<: &shared
      target: total
      balance: true
      exclude:
        - Basic_Demos-Sex
        - Physical-BMI_norm
        - Physical-Systolic_BP
        - Physical-Diastolic_BP
        - Fitness_Endurance-Max_Stage
        - Fitness_Endurance-Time_Mins
        - FGC-zones_min
        - BIA-BIA_FMI
        - BIA-BIA_LST
        - BIA-BIA_ECW
        - BIA-BIA_Fat
        - BIA-FFM_norm
        - PAQ_C-PAQ_C_Total
        - Wrist-PC_[4789]
        - Wrist-PC_1[0124]
    settings:
      objective: poisson
      n_estimators: 295
      max_depth: 4
      learning_rate: 0.04505693066482616
      colsample_bytree: 0.5021876720502726
      min_child_samples: 100
  xgboost:
    <<: *shared
    settings:
      objective: reg:tweedie
      num_parallel_tree: 12
      n_estimators: 236
      max_depth: 3
      learning_rate: 0.04223740904479563
      subsample: 0.7157264603586825
      colsample_bytree: 0.7897918901977528
      reg_alpha: 0.005335705058190553
      reg_lambda: 0.0001897435318347022
      tweedie_variance_power: 1.1393958601390142
  xgboost_2:
    <<: *shared
    kind: xgboost
    settings:
      objective: reg:tweedie
      num_parallel_tree: 18
      n_estimators: 175
      max_depth: 3
      learning_rate: 0.032620453423049305
      subsample: 0.6155579670568023
      colsample_bytree: 0.5988773292417443
      reg_alpha: 0.0028895066837627205
      reg_lambda: 0.002232531512636924
      tweedie_variance_power: 1.1708678482038286
  catboost:
    <<: *shared
    settings:
      objective: RMSE
      iterations: 238
      depth: 4
      learning_rate: 0.044523361750173816
      l2_leaf_reg: 0.09301285673435761
      subsample: 0.6902492783438681
      random_strength: 3.562201626987314
  extra_trees:
    <<: *shared
    settings:
      n_estimators: 500
      max_depth: 15
      min_samples_leaf: 20

ensemble:
  method: vote
  cuts: search
  actigraphy: false
  # The notebook's 0.2, 0.2, 0.3, 0.1 and 0.2, for the weighted average.
  weights: {xgboost_2: 1.5, catboost: 0.5}
